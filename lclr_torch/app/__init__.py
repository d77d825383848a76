"""The command line and config composition: the only code that knows Hydra."""
