"""`ama --mode acp`: the Agent Client Protocol, through which editors run ama."""
