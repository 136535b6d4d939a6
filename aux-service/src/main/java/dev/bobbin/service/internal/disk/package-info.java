/** Blocks as files: where they lie, their formats, and the caches in front of them. */
@NullMarked
package dev.bobbin.service.internal.disk;

import org.jspecify.annotations.NullMarked;
