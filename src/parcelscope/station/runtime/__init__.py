"""An open station, and what it runs with: the model, the policy and the state of automation."""
