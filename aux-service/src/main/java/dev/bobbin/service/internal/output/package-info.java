/** Reads map outputs, wherever they lie, and merges the small ones in the background. */
@NullMarked
package dev.bobbin.service.internal.output;

import org.jspecify.annotations.NullMarked;
