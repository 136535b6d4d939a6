package dev.bobbin.job.internal.doctor;

/**
 * Something that is wrong with a node. It does not name the node, so that all with the same trouble
 * are listed together.
 */
record Finding(String problem, String fix) {}
