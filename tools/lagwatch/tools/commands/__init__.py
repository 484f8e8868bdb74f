"""One module for each subcommand, with `add_arguments(parser)` and `run(args) -> int`.

The module's docstring is its help. Help must stay quick, so heavy imports belong inside `run`.
"""
