"""The paper's two controllers."""
