"""Methods that find dense regions, and leave the rest as noise."""
