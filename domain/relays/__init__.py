"""Rules for connecting a server and for judging what it answers."""
