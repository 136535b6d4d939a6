/**
 * The bottom layer: the node's disks and the files on them. It knows no wire format and no engine.
 */
@NullMarked
package dev.bobbin.service.internal.storage;

import org.jspecify.annotations.NullMarked;
