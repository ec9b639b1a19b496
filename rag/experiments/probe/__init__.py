"""Ask about known facts directly, with a false premise and with a true one."""
