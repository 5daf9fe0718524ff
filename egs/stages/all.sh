# shellcheck shell=bash
# The stages of every recipe, in order. Sourced after begin.sh.
run_stage 0_prepare_data
run_stage 1_make_features
run_stage 2_train_mono
run_stage 3_train_elitist
run_stage 4_train_recogniser
run_stage 5_train_detectors
run_stage 6_package
run_stage 7_run_test
run_stage 8_score
