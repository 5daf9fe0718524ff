"""Error rates, trigger tables, ROC curves, boundaries and calibration."""
