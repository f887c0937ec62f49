"""`maxim drive` for a long time on a twin and two boards, under random faults. Linux only."""
