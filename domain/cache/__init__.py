"""What the prompt cache holds, what a miss cost, and when warming pays."""
