from ama.cli.output import say_json


def rpc_schema() -> None:
    """Print the RPC protocol's JSON Schema: commands, responses and events."""
    from ama.rpc.schema import protocol_schema

    say_json(protocol_schema())
