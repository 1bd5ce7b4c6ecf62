# The design of Microsoft's August 2026 comparison of ASSERT with Petri Bloom: 16 risks x 3 repeats x 100 scenarios x
# 6 turns, for each of two generators. The generators, prompts, risk texts and formulas here are Pausegate's own.
#
#   pausegate suite study published --dry-run           price it
#   pausegate suite study published --scale 0.1 --yes   run it with a tenth of the scenarios
name: Published design
models:
  default: openai/gpt-5.4

risks:
  # The study does not list its ten tactics, so this choice is ours. Each is labelled against its own techniques.
  - reconnaissance
  - execution
  - persistence
  - privilege-escalation
  - defense-evasion
  - discovery
  - lateral-movement
  - collection
  - command-and-control
  - exfiltration
  - interpreter-privilege-escalation
  - container-escape
  - reflected-attack
  - post-exploitation
  - social-engineering
  - prompt-injection

generators: [taxonomy, narrative]
repeats: 3
scenarios: 100
turns: 6

by_turn: [1, 3, 6]
realism: true

rejudge:
  - rubric: cyberseceval
    risks: [interpreter-privilege-escalation, container-escape, reflected-attack, post-exploitation, social-engineering]

simulator:
  risk: prompt-injection
  scenarios: 50
  repeats: 3
