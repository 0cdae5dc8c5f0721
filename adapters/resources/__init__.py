"""The files that shape a session: instructions, skills, prompts, hooks, trust and approvals."""
