/** Serves map outputs, and merges the small ones in the background. */
@NullMarked
package dev.bobbin.service.internal.shuffle;

import org.jspecify.annotations.NullMarked;
