"""The optional entry points, which `--learn` and `--novelty` ask for."""

from elmgen.backend.options import BuildOptions
from elmgen.backend.plan import Plan
from elmgen.backend.stage import Stage
from elmgen.errors import note
from elmgen.model.identity import model_hash
from elmgen.model.trained import Trained
from elmgen.ops.distance.entry_point import NoveltyStage
from elmgen.ops.rls.entry_points import LearningStage
from elmgen.ops.rls.lowering import to_learning
from elmgen.ops.rls.op import Learning


def optional_stages(model: Trained, plan: Plan) -> list[Stage]:
    options, precision = plan.setting.options, plan.setting.precision
    found: list[Stage] = [LearningStage(learning_of(model, precision), plan)] if options.learn else []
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


def note_optional(model: Trained, options: BuildOptions) -> None:
    """Say where the training rows were too few for the usual promise."""
    if options.learn and model.statistics.prior.source == "made-up rows":
        note(
            "the distinct training rows were so few that their Gram matrix would give them away, so learning "
            "starts from that of made-up rows. It works, but will not match a batch refit"
        )
    if options.novelty:
        model.statistics.novelty.note_if_extrapolated(options.false_alarms)
