/** The auxiliary service that a NodeManager loads. */
@NullMarked
package dev.bobbin.service;

import org.jspecify.annotations.NullMarked;
