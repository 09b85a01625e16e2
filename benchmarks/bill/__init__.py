"""What conversations are billed, and what is recalled of long ones. See docs/context.md."""
