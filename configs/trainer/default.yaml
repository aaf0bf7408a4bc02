# Add other arguments of Lightning's Trainer, as in +trainer.accumulate_grad_batches=2.
# Those that count epochs are refused, since a run is one endless epoch.
accelerator: auto # or cpu, gpu
devices: 1
num_nodes: 1
precision: null # 16-mixed on a GPU, 32-true on a CPU; bf16-mixed is quicker on a CPU that has it
max_time: 6m # 600, 10m, 00:10:00 or 00:00:10:00
max_steps: null
gradient_clip_val: 1.0
log_every_n_steps: 20
save_every: 30s # the most training that a crash can lose
enable_progress_bar: true
