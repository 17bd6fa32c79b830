"""The models of Taylor et al. at inference: one label, a rationale, and no exemplars."""
