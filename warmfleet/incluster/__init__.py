"""The programs that run in the cluster, and the rules that they share with the commands.

A program is mounted from a ConfigMap into a stock Python image, with the modules that it imports. So it uses
nothing but the standard library and relative imports.

The programs        scaler, watcher, token_check, fill, sweeper, usher, holder
Calling out         api, tls, proxy
Deciding a count    plan, schedule, claims, count, pause
Forecasting         forecast, stages, arrivals, days, steering
Stored data         history
Placing a pod       fit
"""
