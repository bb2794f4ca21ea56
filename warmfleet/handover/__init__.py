"""How a deploy passes the fleet from one manager to the next without hurting a job.

Pulumi creates before the manager rolls, and deletes last of all. That leaves two things to do, on either side of the
roll: fields that change in place must serve both managers' jobs for a while, and the deletions must wait for the jobs
that are in their way.

steps       What a deploy does on either side of the roll. Start here.
staged      The fields that change in place, and the value of each that serves both managers' jobs.
obstacles   Which of the fleet's own jobs are in the way.
guests      Which jobs of other managers are in the way.
cordons     Keeping new jobs off the nodes that are about to go.
waits       The same waits, foreseen for `warmfleet review` without a cluster.
"""
