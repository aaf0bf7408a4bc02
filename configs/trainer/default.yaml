# Add other arguments of Lightning's Trainer, as in +trainer.accumulate_grad_batches=2.
# Arguments that count epochs are rejected, since a run is a single endless epoch.
accelerator: auto # or cpu, gpu
devices: 1 # per node: a count, a list of GPU indices, or auto for every GPU
num_nodes: 1
precision: null # null is 16-mixed on a GPU, 32-true on a CPU; bf16-mixed is faster on some CPUs
# The budget, which also sets the learning-rate schedule. Giving one key clears the other's default.
max_time: 6m # a duration such as 600, 10m, 00:10:00 or 00:00:10:00
max_steps: null
gradient_clip_val: 1.0
log_every_n_steps: 20
save_every: 30s # the checkpoint interval, and so the most training that a crash can lose
enable_progress_bar: true
