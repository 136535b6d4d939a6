/** Codecs, which convert records to bytes: ready-made ones, and the interfaces for your own. */
@NullMarked
package dev.bobbin.codec;

import org.jspecify.annotations.NullMarked;
