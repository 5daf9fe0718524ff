elitist:
  iterations: 4
  variants: [contexts]   # run beside the paper's plain loop: contexts, jackknife
  jackknife_parts: 3
  retraining: {passes: 5, realign_at: [3], grow_from: 1, grow_until: 1, free_until: 0, slack_frames: 1}
