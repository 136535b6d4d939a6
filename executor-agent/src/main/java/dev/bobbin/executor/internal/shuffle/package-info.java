/** Shuffle writers and readers. Records stay encoded until a reducer's code takes them. */
@NullMarked
package dev.bobbin.executor.internal.shuffle;

import org.jspecify.annotations.NullMarked;
