"""The shapes that a system can take, and every way to reach one."""
