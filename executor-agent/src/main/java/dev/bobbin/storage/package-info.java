/** The storage API of a container: cached blocks, shuffles and broadcasts, with no task model. */
@NullMarked
package dev.bobbin.storage;

import org.jspecify.annotations.NullMarked;
