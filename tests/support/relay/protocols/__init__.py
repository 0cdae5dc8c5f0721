"""One module a protocol, each with `parse`, `check`, `stream`, `whole`, `error`, `error_frame`."""
