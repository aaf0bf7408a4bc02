# Add any Lightning callback, as in +callbacks.NAME._target_=CLASS +callbacks.NAME.KEY=VALUE.
{}
