/** The types that all of Bobbin shares with applications: block ids, storage levels and errors. */
@NullMarked
package dev.bobbin.block;

import org.jspecify.annotations.NullMarked;
