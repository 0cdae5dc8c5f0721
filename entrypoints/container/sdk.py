from ama.container.agent import AgentWiring
from ama.container.hosts import HostsWiring


class SdkWiring(AgentWiring, HostsWiring):
    """The agent, with the caller's own functions and types."""
