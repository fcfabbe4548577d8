"""The closed loop that looks, plans and pushes."""
