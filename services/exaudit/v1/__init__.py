"""Generated from `protos/exaudit/v1` by `make stubs`."""
