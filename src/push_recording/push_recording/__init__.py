"""Recording goals to bags, replaying them and analysing them."""
