"""Following each thing that moves through a fixed camera's view. All of it works on `Frame.small`."""
