/**
 * Writing and reading shuffles. Records stay encoded from a map's write until a reducer's code
 * takes them.
 */
@NullMarked
package dev.bobbin.executor.internal.shuffle;

import org.jspecify.annotations.NullMarked;
