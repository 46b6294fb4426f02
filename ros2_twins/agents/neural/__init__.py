"""Networks in torch. Nothing else in `agents` imports this unless a study asks for it."""
