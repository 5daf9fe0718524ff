report:
  utterance: null           # the test utterance to plot; null picks the one with the most bursts
  bootstrap_samples: 500    # resamplings of the test speakers, for 95% intervals
