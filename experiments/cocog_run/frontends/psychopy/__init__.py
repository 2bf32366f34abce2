"""The PsychoPy window. PsychoPy itself is imported only when a window opens."""
