package dev.bobbin.job.internal.doctor;

/** A problem and its fix. It names no node, so that all nodes that have it are listed together. */
record Finding(String problem, String fix) {}
