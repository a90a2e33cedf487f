"""The ways into and out of a program: scaling, range checks and quantisation of the inputs."""
