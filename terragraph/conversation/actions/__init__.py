"""What an agent does with its tools: the rules that apply, the guards, and its commits."""
