"""`ama --mode rpc`: JSON lines on stdin and stdout."""
