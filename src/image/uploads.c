#include "image/transfer.h"

typedef struct uploads {
    gf_part part;
    gf_link in_flight;
} uploads;

static ferry_status open_uploads(gf_part *part)
{
    gf_list_init(&((uploads *)part)->in_flight);
    return FERRY_OK;
}

static const gf_part_type uploads_type = {
    .size = sizeof(uploads), .rank = GF_LOCK_PART, .open = open_uploads};

ferry_status gf_uploads_add(gf_image_transfer *upload)
{
    GF_TRY(gf_part_open(upload->op->context, &uploads_type));
    uploads *all = gf_part_find(upload->op->context, &uploads_type);
    gf_lock(&all->part.lock);
    gf_list_append(&all->in_flight, &upload->upload_link);
    upload->is_listed = true;
    gf_unlock(&all->part.lock);
    return FERRY_OK;
}

void gf_uploads_remove(gf_image_transfer *transfer)
{
    if (!transfer->is_listed)
        return;
    uploads *all = gf_part_find(transfer->op->context, &uploads_type);
    gf_lock(&all->part.lock);
    gf_list_remove(&transfer->upload_link);
    gf_unlock(&all->part.lock);
}

static uint64_t identity_of(const gf_image_transfer *transfer)
{
    return transfer->op->context->backend->images->identify(transfer->image->texture,
                                                            transfer->region.box.level);
}

bool gf_image_is_unhindered(const gf_image_transfer *download)
{
    uploads *all = gf_part_find(download->op->context, &uploads_type);
    bool unhindered = gf_op_is_unhindered(download->op);
    if (!all)
        return unhindered;
    gf_lock(&all->part.lock);
    GF_EACH (link, &all->in_flight)
        unhindered &=
            identity_of(GF_OWNER(link, gf_image_transfer, upload_link)) != identity_of(download);
    gf_unlock(&all->part.lock);
    return unhindered;
}
