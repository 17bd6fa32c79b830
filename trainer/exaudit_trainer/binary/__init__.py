"""The models of Taylor et al., "Rationale production to support clinical decision-making", for one label."""
