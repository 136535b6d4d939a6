package dev.bobbin.spark;

/** Where a shuffle service listens. */
record Node(String host, int port) {}
