package dev.bobbin.task;

import dev.bobbin.storage.Handle;

/** A value that each executor holds one copy of. Bobbin implements it. */
public interface Broadcast<T> extends Handle {}
