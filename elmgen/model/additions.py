"""What `--learn` and `--novelty` add to a model's build."""

from elmgen.codegen.inventory import Addition
from elmgen.codegen.learning import LearningStage
from elmgen.codegen.novelty import NoveltyStage
from elmgen.codegen.options import BuildOptions
from elmgen.codegen.plan import Plan
from elmgen.errors import note
from elmgen.model.identity import model_hash
from elmgen.model.trained import Trained
from elmgen.ops.rls.lowering import to_learning
from elmgen.ops.rls.op import Learning


def additions(model: Trained, plan: Plan) -> list[Addition]:
    options, precision = plan.setting.options, plan.setting.precision
    found: list[Addition] = [LearningStage(learning_of(model, precision), plan)] if options.learn else []
    if options.novelty:
        novelty = model.statistics.novelty
        rate = novelty.false_alarms if options.false_alarms is None else options.false_alarms
        found.append(
            NoveltyStage(model.statistics.novelty_program(precision), plan, novelty.threshold(rate), rate)
        )
    return found


def learning_of(model: Trained, precision: str) -> Learning:
    program = model.variants[precision].program
    return to_learning(
        model.statistics.prior, program, precision, model.inverse_temperature, model_hash(model)
    )


def note_additions(model: Trained, options: BuildOptions) -> None:
    """Say where the training rows were too few for the usual promise."""
    if options.learn and model.statistics.prior.source == "made-up rows":
        note(
            "the distinct training rows were so few that their Gram matrix would give them away, so learning "
            "starts from that of made-up rows. It works, but will not match a batch refit"
        )
    if options.novelty:
        model.statistics.novelty.note_if_extrapolated(options.false_alarms)
