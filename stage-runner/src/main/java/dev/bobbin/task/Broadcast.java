package dev.bobbin.task;

import dev.bobbin.storage.Handle;

/** A value of which each executor holds one copy. Bobbin implements this interface. */
public interface Broadcast<T> extends Handle {}
